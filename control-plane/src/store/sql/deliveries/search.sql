-- The first three statements walk each webhook's rows backwards. An index on the event type would tax every delivery,
-- so that filter is applied on the way. Every $6th row is returned even if it does not match, which bounds the walk.
-- A plan that is made for given parameters may drop the numbering, so each walk states its order too.

-- name: queue
select found.seq, w.no
from unnest($2, $3, $4, $9) w (no, from_seq, end_seq, kept_from)
cross join lateral (
    select seq
    from (
        select seq, lane, event_type, history, row_number() over (order by seq desc rows unbounded preceding) as step
        from shard.queue
        where tenant = $1 and webhook = w.no and seq >= w.from_seq and seq < w.end_seq
        order by seq desc
    ) walked
    where step % $6 = 0
        or ($7 is null or event_type like $7) and ($8 is null or strpos(history, $8) > 0)
        and (seq >= w.kept_from or lane = any ($10))
    order by seq desc
    limit $5
) found
order by 1 desc, 2 desc
limit $5;

-- name: log
select found.seq, w.no
from unnest($2, $4) w (no, end_seq)
cross join lateral (
    select seq
    from (
        select seq, status, event_type, history, row_number() over (order by seq desc rows unbounded preceding) as step
        from shard.log
        where tenant = $1 and webhook = w.no and seq >= $3 and seq < w.end_seq
        order by seq desc
    ) walked
    where step % $6 = 0
        or ($7 is null or event_type like $7) and ($8 is null or strpos(history, $8) > 0) and ($9 is null or status = $9)
    order by seq desc
    limit $5
) found
order by 1 desc, 2 desc
limit $5;

-- name: troubles
-- A partial index serves only a statement that spells its condition out.
select found.seq, w.no
from unnest($2, $4) w (no, end_seq)
cross join lateral (
    select seq
    from (
        select seq, status, event_type, history, row_number() over (order by seq desc rows unbounded preceding) as step
        from shard.log
        where troubled and tenant = $1 and webhook = w.no and seq >= $3 and seq < w.end_seq
        order by seq desc
    ) walked
    where step % $6 = 0
        or ($7 is null or event_type like $7) and ($8 is null or strpos(history, $8) > 0) and ($9 is null or status = $9)
    order by seq desc
    limit $5
) found
order by 1 desc, 2 desc
limit $5;

-- name: by_ordering_key
select seq
from shard.events
where tenant = $1 and ordering_key = $4 and seq >= $2 and seq < $3
order by seq desc
limit $5;

-- name: by_event_id
-- A generated id is not stored: it spells the seq $7. Copies made for redeliveries carry it.
with named as materialized (
    select seq, ordering_key from shard.events where tenant = $1 and id = $6
    union all
    select seq, ordering_key from shard.events where tenant = $1 and seq = $7 and id is null
)
select seq
from named
where seq >= $2 and seq < $3 and ($4 is null or ordering_key = $4)
order by seq desc
limit $5;

-- name: by_text
-- The events with an id, as above, or with one of some ordering keys.
with named as materialized (
    select seq from shard.events where tenant = $1 and id = $6
    union all
    select seq from shard.events where tenant = $1 and seq = $7 and id is null
)
select seq from named where seq >= $2 and seq < $3
union
select keyed.seq
from unnest($4) wanted (key)
cross join lateral (
    select seq
    from shard.events
    where tenant = $1 and ordering_key = wanted.key and seq >= $2 and seq < $3
    order by seq desc
    limit $5
) keyed
order by seq desc
limit $5;
