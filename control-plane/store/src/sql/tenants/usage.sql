-- name: close_days
insert into shard.usage (tenant, day, events, deliveries, attempts, failed)
select * from unnest($1, $2, $3, $4, $5, $6);

-- name: list
-- Follows `of_existing` or `of_deleted`. It adds up each tenant's days in groups, where days belong
-- together if `to_char` formats them alike under the pattern $10.
select t.id, t.no, t.name, sums.*
from tenants t,
lateral (
    select max(day) as day, sum(events)::bigint, sum(deliveries)::bigint, sum(attempts)::bigint, sum(failed)::bigint,
        min(day) as first_day
    from days
    where tenant = t.no and (t.id, t.no, day) > ($2, $3, $4)
        and day between greatest($5, (select (malote.clock_ms() - $7) / 86400000)) and $6
    group by to_char(date '1970-01-01' + day::integer, $10)
) sums
where ($1 is null or t.id = $1) and t.id is distinct from $9 and t.id >= $2
order by t.id, t.no, sums.day
limit $8;

-- name: of_existing
with tenants as not materialized (select id, no, name from shard.tenants), days as not materialized (
    select tenant, day, events, deliveries, attempts, failed from shard.usage
    union all
    select tenant, day, events, deliveries, attempts, failed from shard.tenant_states
)

-- name: of_deleted
with tenants as not materialized (select id, no, name from malote.deleted_tenants),
    days as not materialized (select * from malote.deleted_usage)

-- name: was_deleted
select from malote.deleted_tenants where id = $1 limit 1;

-- name: of_tenant
select day, events, deliveries, attempts, failed from shard.usage where tenant = $1
union all
select day, events, deliveries, attempts, failed from shard.tenant_states where tenant = $1 and day > 0;

-- name: keep
insert into malote.deleted_usage (tenant, day, events, deliveries, attempts, failed)
select * from unnest($1, $2, $3, $4, $5, $6);
