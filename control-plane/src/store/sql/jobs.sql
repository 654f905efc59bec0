-- name: waiting
select
    exists (select from shard.jobs where run_at <= (select malote.clock_ms())),
    exists (select from shard.purges),
    exists (select from shard.notifications where not forwarded),
    exists (select from shard.temporary_webhooks where expires_at <= (select malote.clock_ms()));

-- name: last_seq
select last_seq from shard.tenant_states where tenant = $1 order by generation desc limit 1;

-- name: create
insert into shard.jobs (tenant, id, task) values ($1, $2, $3)
returning id, task, count, created_at, run_at is null, cancelled, received, skipped, parent is not null, dry_run;

-- name: get
select id, task, count, created_at, run_at is null, cancelled, received, skipped, parent is not null, dry_run
from shard.jobs where tenant = $1 and id = $2;

-- name: next_tenant
select min(tenant) from shard.jobs where run_at <= (select malote.clock_ms()) and tenant > $1;

-- name: claim
with oldest as (
    select tenant, id from shard.jobs where tenant = $1 and run_at <= (select malote.clock_ms())
    order by run_at limit 1 for update skip locked
)
update shard.jobs j set run_at = malote.clock_ms() + $2
from oldest where j.tenant = oldest.tenant and j.id = oldest.id
returning (select id from shard.tenants where no = j.tenant), j.id;

-- name: save
update shard.jobs set task = $3, count = $4, received = $5, skipped = $6, run_at = $7
where tenant = $1 and id = $2 and run_at is not null
returning true;

-- name: cancel
update shard.jobs set run_at = null, cancelled = true where tenant = $1 and id = $2 and run_at is not null
returning true;
