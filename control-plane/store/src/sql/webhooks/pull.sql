-- name: find
select t.no, w.no, w.options
from shard.tenants t, lateral (
    select no, options from shard.webhooks where id = $2 and tenant = t.no and deleted_at is null limit 1
) w
where t.id = $1;

-- name: is_due
select coalesce(
    (select pull_at from shard.webhook_states where tenant = $1 and webhook = $2 order by generation desc limit 1)
        <= malote.clock_ms() and not (select held from shard.fleet where only_row),
    false
)
from shard.webhooks
where tenant = $1 and no between $2 and $2 and deleted_at is null;

-- name: lately_due
select s.webhook
from (select malote.clock_ms() as now offset 0) clock,
lateral (select webhook from shard.webhook_states where pull_at between now - $1 and now order by pull_at) s;

-- name: set_expiry
insert into shard.temporary_webhooks values ($1, $2, malote.clock_ms() + $3)
on conflict (tenant, webhook) do update set expires_at = excluded.expires_at;

-- name: put_off_expiry
update shard.temporary_webhooks set expires_at = greatest(expires_at, malote.clock_ms() + $3)
where tenant = $1 and webhook = $2;

-- name: clear_expiry
delete from shard.temporary_webhooks where tenant = $1 and webhook = $2;

-- name: next_tenant
select min(tenant) filter (where tenant > $1)
from shard.temporary_webhooks where expires_at <= (select malote.clock_ms());

-- name: expired
select (select id from shard.tenants where no = $1), webhook
from shard.temporary_webhooks where tenant = $1 and expires_at <= (select malote.clock_ms())
limit 1;
