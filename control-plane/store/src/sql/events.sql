-- Written as turn.sql explains. The bounds on seq let the server skip the other partitions before it starts.

-- name: get
select e.*
from unnest($1, $2, $3) as wanted (tenant, first, last),
lateral (
    select tenant, seq, id, type, created_at, origin, deliveries, ordering_key, subject, traceparent,
        case when data = '' then (select data from shard.shared_data where tenant = own.tenant and origin = own.origin)
        else data end,
        test is true
    from shard.events own
    where tenant = wanted.tenant and seq between wanted.first and wanted.last and seq between $4 and $5
    order by seq
) e;

-- name: prior_by_id
-- With the id as a range, only its own index gives this order. The server knows a value's size without reading it.
-- As a difference, the bound of the id itself is no reason to try another index.
select e.*
from unnest($1, $2, $3, $4) as wanted (tenant, id, size, first),
lateral (
    select tenant, seq, id, type, deliveries, data is null, case when octet_length(data) = wanted.size then data end
    from shard.events
    where tenant = wanted.tenant and id between wanted.id and wanted.id and seq between $5 and $6 and origin is null
        and deliveries > 0 and seq - wanted.first >= 0
    order by id
    limit 1
) e;

-- name: prior_by_seq
select e.*
from unnest($1, $2, $3) as wanted (tenant, seq, size),
lateral (
    select tenant, seq, id, type, deliveries, data is null, case when octet_length(data) = wanted.size then data end
    from shard.events
    where tenant = wanted.tenant and seq = wanted.seq and seq between $4 and $5 and origin is null and id is null
        and deliveries > 0
    limit 1
) e;

-- name: write
insert into shard.events
    (tenant, seq, id, type, created_at, origin, deliveries, ordering_key, subject, traceparent, data, test, webhook)
select unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9),
       unnest($10), unnest($11), unnest($12), unnest($13);

-- name: share_data
-- A row that is there is only locked, which keeps retention from deleting it and leaves no dead version behind.
insert into shard.shared_data (tenant, origin, needed_by, data)
select * from unnest($1, $2, $3, $4)
on conflict (tenant, origin) do update set needed_by = excluded.needed_by where false;
