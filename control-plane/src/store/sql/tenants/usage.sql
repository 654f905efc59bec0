-- name: close_days
insert into shard.usage (tenant, day, events, deliveries, attempts, failed)
select * from unnest($1, $2, $3, $4, $5, $6);

-- name: list
select t.id, t.no, t.name, u.*
from shard.tenants t,
lateral (
    select day, events, deliveries, attempts, failed from shard.usage where tenant = t.no
    union all
    select day, events, deliveries, attempts, failed from shard.tenant_states where tenant = t.no
) u
where ($1 is null or t.id = $1) and t.id is distinct from $9 and t.id >= $2 and (t.id, t.no, u.day) > ($2, $3, $4)
    and u.day between greatest($5, (select (malote.clock_ms() - $7) / 86400000)) and $6
order by t.id, t.no, u.day
limit $8;

-- name: list_deleted
select t.id, t.no, t.name, u.day, u.events, u.deliveries, u.attempts, u.failed
from malote.deleted_tenants t
join malote.deleted_usage u on u.tenant = t.no
where ($1 is null or t.id = $1) and t.id is distinct from $9 and t.id >= $2 and (t.id, t.no, u.day) > ($2, $3, $4)
    and u.day between greatest($5, (select (malote.clock_ms() - $7) / 86400000)) and $6
order by t.id, t.no, u.day
limit $8;

-- name: was_deleted
select from malote.deleted_tenants where id = $1 limit 1;

-- name: of_tenant
select day, events, deliveries, attempts, failed from shard.usage where tenant = $1
union all
select day, events, deliveries, attempts, failed from shard.tenant_states where tenant = $1 and day > 0;

-- name: keep
insert into malote.deleted_usage (tenant, day, events, deliveries, attempts, failed)
select * from unnest($1, $2, $3, $4, $5, $6);
