-- Written as turn.sql explains. The bounds on seq let the server skip the other partitions before it starts.

-- name: get
select e.*
from unnest($1, $2) as wanted (tenant, seq),
lateral (
    select tenant, seq, id, type, created_at, origin, deliveries, ordering_key, subject, traceparent, data
    from malote.events
    where tenant = wanted.tenant and seq = wanted.seq and seq between $3 and $4
    limit 1
) e;

-- name: namesakes
-- With the id as a range, only its own index gives this order.
select e.*
from unnest($1, $2) as wanted (tenant, id),
lateral (
    select tenant, seq, id, type, created_at, origin, deliveries, ordering_key, subject, traceparent, data
    from malote.events
    where tenant = wanted.tenant and id between wanted.id and wanted.id and seq between $3 and $4 and origin is null
    order by id
    limit 1
) e;
