-- name: delete_states
delete from shard.webhook_states where tenant = $1;

-- name: write_off_parts
-- Counts the tenant's unfinished replayed deliveries as failed. No turn will count how they end, so
-- the fleet's job would otherwise show them as pending for good.
update shard.jobs set failed = count - arrived where tenant = $1 and parent is not null and webhook is not null;

-- name: jobs
-- Deletes up to $4 of the tenant's jobs. The purge $5 stays, and so do the tenant's parts of the
-- fleet's jobs, whose sums include them. It returns the cursor ($2, $3) unchanged if it deleted
-- any.
with batch as (
    select id from shard.jobs where tenant = $1 and parent is null and id <> $5 limit $4
), deleted as (
    delete from shard.jobs j using batch where j.tenant = $1 and j.id = batch.id
)
select $2, $3 from batch limit 1;

-- name: queue
-- Deletes up to $4 rows after the webhook $2 and the seq $3, and returns the last one's key.
with batch as (
    select webhook, seq from shard.queue where tenant = $1 and (webhook, seq) > ($2, $3) order by webhook, seq limit $4
), deleted as (
    delete from shard.queue q using batch where q.tenant = $1 and q.webhook = batch.webhook and q.seq = batch.seq
)
select webhook, seq from batch order by webhook desc, seq desc limit 1;

-- name: events
-- Deletes up to $4 rows after the seq $3, and returns the last one's seq.
with batch as (
    select seq from shard.events where tenant = $1 and seq > $3 order by seq limit $4
), deleted as (
    delete from shard.events e using batch where e.tenant = $1 and e.seq = batch.seq
)
select $2, seq from batch order by seq desc limit 1;

-- name: log
-- Deletes up to $4 rows after the webhook $2 and the seq $3, and returns the last one's key.
with batch as (
    select webhook, seq from shard.log where tenant = $1 and (webhook, seq) > ($2, $3) order by webhook, seq limit $4
), deleted as (
    delete from shard.log l using batch where l.tenant = $1 and l.webhook = batch.webhook and l.seq = batch.seq
)
select webhook, seq from batch order by webhook desc, seq desc limit 1;

-- name: shared_data
-- Deletes up to $4 rows after the seq $3, and returns the last one's seq.
with batch as (
    select origin from shard.shared_data where tenant = $1 and origin > $3 order by origin limit $4
), deleted as (
    delete from shard.shared_data d using batch where d.tenant = $1 and d.origin = batch.origin
)
select $2, origin from batch order by origin desc limit 1;
