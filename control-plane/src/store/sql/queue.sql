-- Written as turn.sql explains.

-- name: take
delete from malote.queue
where ctid = any(array(
    select (select ctid from malote.queue where tenant = named.tenant and webhook = named.webhook and seq = named.seq)
    from unnest($1, $2, $3) as named (tenant, webhook, seq)
))
returning webhook, seq, lane, due_at, ordering_key, event_type, history, progress, tenant;

-- name: scan_lanes
select q.*, scan.position
from unnest($1, $2, $3, $4, $5, $6, $7) as scan (position, tenant, webhook, most, lane, due_at, seq),
lateral (
    select webhook, seq, lane, due_at, ordering_key, event_type, history, progress
    from malote.queue
    where tenant = scan.tenant and webhook = scan.webhook and lane = scan.lane and lane <> 0
      and (due_at, seq) >= (scan.due_at, scan.seq)
    order by due_at, seq
    limit scan.most
) q;

-- name: scan_keys
-- With the key as a range, only its own index gives this order; the primary key would give that of an equality.
select q.*, scan.position
from unnest($1, $2, $3, $4, $5, $6) as scan (position, tenant, webhook, most, ordering_key, seq),
lateral (
    select webhook, seq, lane, due_at, ordering_key, event_type, history, progress
    from malote.queue
    where tenant = scan.tenant and webhook = scan.webhook
      and (ordering_key, seq) >= (scan.ordering_key, scan.seq) and ordering_key <= scan.ordering_key
    order by ordering_key, seq
    limit scan.most
) q;

-- name: scan_all
select q.*, scan.position
from unnest($1, $2, $3, $4, $5) as scan (position, tenant, webhook, most, seq),
lateral (
    select webhook, seq, lane, due_at, ordering_key, event_type, history, progress
    from malote.queue
    where tenant = scan.tenant and webhook = scan.webhook and seq >= scan.seq
    order by seq
    limit scan.most
) q;
