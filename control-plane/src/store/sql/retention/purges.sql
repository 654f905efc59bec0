-- name: request
with states as (delete from shard.webhook_states where tenant = $1)
insert into shard.purges (tenant) values ($1);

-- name: next_tenant
select min(tenant) from shard.purges where tenant > $1;

-- name: claim
select stage, after_webhook, after_seq from shard.purges where tenant = $1 for update skip locked;

-- name: queue
with batch as (
    select webhook, seq from shard.queue where tenant = $1 and (webhook, seq) > ($2, $3) order by webhook, seq limit $4
), deleted as (
    delete from shard.queue q using batch where q.tenant = $1 and q.webhook = batch.webhook and q.seq = batch.seq
)
select webhook, seq from batch order by webhook desc, seq desc limit 1;

-- name: events
with batch as (
    select seq from shard.events where tenant = $1 and seq > $3 order by seq limit $4
), deleted as (
    delete from shard.events e using batch where e.tenant = $1 and e.seq = batch.seq
)
select $2, seq from batch order by seq desc limit 1;

-- name: log
with batch as (
    select webhook, seq from shard.log where tenant = $1 and (webhook, seq) > ($2, $3) order by webhook, seq limit $4
), deleted as (
    delete from shard.log l using batch where l.tenant = $1 and l.webhook = batch.webhook and l.seq = batch.seq
)
select webhook, seq from batch order by webhook desc, seq desc limit 1;

-- name: save
update shard.purges set stage = $2, after_webhook = $3, after_seq = $4 where tenant = $1;

-- name: finish
delete from shard.purges where tenant = $1;
