-- name: get
select t.no, t.id, t.name, t.policy, t.webhooks_enabled, t.max_endpoints, t.locale, t.created_at, t.updated_at,
    (select pace from malote.tenant_states where tenant = t.no order by generation desc limit 1),
    t.webhook_count, p.definition, malote.clock_ms() as now
from malote.tenants t
join malote.policies p on p.name = t.policy
where t.id = $1;

-- name: list
select t.no, t.id, t.name, t.policy, t.webhooks_enabled, t.max_endpoints, t.locale, t.created_at, t.updated_at,
    (select pace from malote.tenant_states where tenant = t.no order by generation desc limit 1),
    t.webhook_count, p.definition, malote.clock_ms() as now
from malote.tenants t
join malote.policies p on p.name = t.policy
where t.no < $1
order by t.no desc
limit $2;

-- name: by_name
select t.no, t.id, t.name, t.policy, t.webhooks_enabled, t.max_endpoints, t.locale, t.created_at, t.updated_at,
    (select pace from malote.tenant_states where tenant = t.no order by generation desc limit 1),
    t.webhook_count, p.definition, malote.clock_ms() as now
from (
    select *, lower(coalesce(name, id collate "default")) as shown from malote.tenants
    where (lower(coalesce(name, id collate "default")), no) > (lower($1), $2)
    order by shown, no
    limit $3
) t
join malote.policies p on p.name = t.policy
order by t.shown, t.no;

-- name: numbers
select id, no from malote.tenants where id = any ($1);

-- name: insert
insert into malote.tenants (id, name, policy, webhooks_enabled, max_endpoints, locale)
values ($1, $2, $3, $4, $5, $6)
on conflict (id) do nothing
returning no;

-- name: update
update malote.tenants
set name = $2, policy = $3, webhooks_enabled = $4, max_endpoints = $5, locale = $6, updated_at = malote.clock_ms()
where id = $1;

-- name: delete
delete from malote.tenants where no = $1;
