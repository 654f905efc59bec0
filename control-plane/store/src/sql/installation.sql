-- name: get
select id, retention_chosen, (select retention_ms from malote.fleet), audit_retention_ms from malote.installation;

-- name: lock
select from malote.installation for update;

-- name: set_audit_retention
update malote.installation set audit_retention_ms = $1, retention_chosen = true;

-- name: set_retention
update shard.fleet set retention_ms = $1 where only_row;

-- name: replicas
select keys from malote.replicas where last_seen_at > malote.clock_ms() - $1;

-- name: see_replica
insert into malote.replicas (id, keys) values ($1, $2)
on conflict (id) do update set last_seen_at = excluded.last_seen_at;

-- name: forget_replica
delete from malote.replicas where id = $1;

-- name: fork
-- Rewriting the row of `format` changes its identity. Any replica that is starting then checks the
-- database again, and so learns the new id.
with keys as (delete from malote.keys returning true),
    repeats as (delete from malote.idempotency_keys),
    dispatchers as (delete from malote.dispatchers),
    identity as (update malote.format set version = version)
update malote.installation set id = gen_random_uuid() returning id, (select count(*) from keys);
