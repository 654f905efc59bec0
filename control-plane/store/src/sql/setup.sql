-- name: missing_role
-- Returns the owner of Malote's tables if the current role lacks that owner's rights. It reads only
-- PostgreSQL's catalog, which needs no rights.
select quote_ident(pg_get_userbyid(t.relowner)), quote_ident(current_user)
from pg_class t join pg_namespace s on s.oid = t.relnamespace
where s.nspname = 'malote' and t.relname in ('log', 'migrations') and not pg_has_role(t.relowner, 'usage');

-- name: write_nothing
update malote.format set version = version where false;

-- name: workers
select nodename, nodeport, groupid from pg_dist_node where groupid <> 0 and noderole = 'primary' and isactive;

-- name: own_group
select groupid from pg_dist_local_group;

-- name: retention_chosen
select 1::bigint from malote.installation where retention_chosen;

-- name: shards
select max(no)::bigint from malote.shards;

-- name: events_before
select seq from shard.events where seq < $1 limit 1;

-- name: audit_before
select at from malote.audit where at < $1 limit 1;
