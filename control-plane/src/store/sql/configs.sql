-- name: tenants
select t.no, t.webhooks_enabled and t.max_endpoints > 0, t.policy,
       (select definition from malote.policies where name = t.policy)
from malote.tenants t
where t.no = any($1);

-- name: webhooks
select tenant, no, events, filter, max_concurrency, url_version, credentials
from malote.webhooks
where tenant = any($1) and deleted_at is null;
