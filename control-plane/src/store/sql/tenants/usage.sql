-- name: close_days
insert into shard.usage (tenant, day, events, deliveries, attempts, failed)
select * from unnest($1, $2, $3, $4, $5, $6);

-- name: list
select t.id, t.name, u.*
from shard.tenants t,
lateral (
    select day, events, deliveries, attempts, failed from shard.usage where tenant = t.no
    union all
    select day, events, deliveries, attempts, failed from shard.tenant_states where tenant = t.no
) u
where ($1 is null or t.id = $1) and t.id >= $2 and (t.id > $2 or u.day > $3)
    and u.day between greatest($4, (select (malote.clock_ms() - $6) / 86400000)) and $5
order by t.id, u.day
limit $7;
