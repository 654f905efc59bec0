-- The top of turn.sql explains how these statements are kept to one plan.

-- name: named
-- The deliveries that inputs name. Each comes with the next delivery of its ordering key, which can
-- be sent if this one ends. scan_keys explains why the key is matched as a range.
select named.tenant, q.*, next.*
from unnest($1, $2, $3, $4) as named (tenant, webhook, first, last)
cross join lateral (
    select ctid, webhook, seq, lane, due_at, ordering_key, event_type, history, progress
    from shard.queue
    where tenant = named.tenant and webhook = named.webhook and seq between named.first and named.last
    order by seq
) q
left join lateral (
    select ctid, webhook, seq, lane, due_at, ordering_key, event_type, history, progress
    from shard.queue
    where q.ordering_key is not null and tenant = named.tenant and webhook = named.webhook
      and (ordering_key, seq) > (q.ordering_key, q.seq) and ordering_key <= q.ordering_key
    order by ordering_key, seq
    limit 1
) next on true;

-- name: scan_lanes
select scan.position, q.*
from unnest($1, $2, $3, $4, $5, $6, $7) as scan (position, tenant, webhook, most, lane, due_at, seq),
lateral (
    select ctid, webhook, seq, lane, due_at, ordering_key, event_type, history, progress
    from shard.queue
    where tenant = scan.tenant and webhook = scan.webhook and lane = scan.lane and lane <> 0
      and (due_at, seq) >= (scan.due_at, scan.seq)
    order by due_at, seq
    limit scan.most
) q;

-- name: scan_keys
-- The key is matched as a range, so that only the index on ordering keys gives this order. With an
-- equality the primary key would give the order too, and the planner might choose it.
select scan.position, q.*
from unnest($1, $2, $3, $4, $5, $6) as scan (position, tenant, webhook, most, ordering_key, seq),
lateral (
    select ctid, webhook, seq, lane, due_at, ordering_key, event_type, history, progress
    from shard.queue
    where tenant = scan.tenant and webhook = scan.webhook
      and (ordering_key, seq) >= (scan.ordering_key, scan.seq) and ordering_key <= scan.ordering_key
    order by ordering_key, seq
    limit scan.most
) q;

-- name: scan_all
select scan.position, q.*
from unnest($1, $2, $3, $4, $5) as scan (position, tenant, webhook, most, seq),
lateral (
    select ctid, webhook, seq, lane, due_at, ordering_key, event_type, history, progress
    from shard.queue
    where tenant = scan.tenant and webhook = scan.webhook and seq >= scan.seq
    order by seq
    limit scan.most
) q;
