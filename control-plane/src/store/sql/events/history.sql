-- These give the columns of `get` in events.sql, without the data, and then whether that is erased. They are planned
-- anew each time, so that the conditions which are not given fall away.

-- name: newest
-- Only the narrowest condition is given. It has an index, so the walk is bounded.
select tenant, seq, id, type, created_at, origin, deliveries, ordering_key, subject, null::text, null::bytea,
    test is true, data is null
from shard.events
where tenant = $1 and seq >= $2 and seq < $3
    and ($5 is null or type collate "C" = $5 and type <> '') and ($6 is null or subject = $6)
    and ($7 is null or ordering_key = $7)
order by seq desc
limit $4;

-- name: oldest
select tenant, seq, id, type, created_at, origin, deliveries, ordering_key, subject, null::text, null::bytea,
    test is true, data is null
from shard.events
where tenant = $1 and seq >= $2 and seq < $3 and ($5 is null or type collate "C" = $5 and type <> '')
order by seq
limit $4;

-- name: with_id
select max(seq)
from (
    select seq, test from shard.events where tenant = $1 and id = $2 and origin is null
    union all
    select seq, test from shard.events where tenant = $1 and seq = $3 and id is null
) named
where test is not true;

-- name: at_webhooks
-- Each webhook after $3, with its first delivery of the event or of a copy.
with stored as materialized (
    select $2 as seq union all select seq from shard.events where tenant = $1 and origin = $2 and seq > $2
)
select w.no, w.id, w.name, w.url, w.events, w.filter, w.deleted_at is not null as deleted, w.created_after,
    w.subscribed_after, (
        select min(seq) from stored e
        where (select true from shard.log where tenant = $1 and webhook = w.no and seq = e.seq)
            or (select true from shard.queue where tenant = $1 and webhook = w.no and seq = e.seq)
    ) as delivery
from shard.webhooks w
where w.tenant = $1 and w.no > $3
order by w.no
limit $4;

-- name: deliveries
select e.seq, w.no
from shard.webhooks w, unnest($2) as e (seq)
where w.tenant = $1
    and ((select true from shard.log where tenant = $1 and webhook = w.no and seq = e.seq)
        or (select true from shard.queue where tenant = $1 and webhook = w.no and seq = e.seq));
