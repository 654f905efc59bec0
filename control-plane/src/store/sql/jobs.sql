-- name: waiting
select
    exists (select from malote.jobs where run_at <= (select malote.clock_ms())),
    exists (select from malote.purges),
    exists (select from malote.notifications where not forwarded),
    exists (select from malote.temporary_webhooks where expires_at <= (select malote.clock_ms())),
    exists (select from malote.fleet_jobs where not done);

-- name: last_seq
select last_seq from malote.tenant_states where tenant = $1 order by generation desc limit 1;

-- name: create
insert into malote.jobs (tenant, id, task) values ($1, $2, $3)
returning id, task, count, created_at, run_at is null, cancelled, received, skipped, parent is not null, dry_run;

-- name: get
select id, task, count, created_at, run_at is null, cancelled, received, skipped, parent is not null, dry_run
from malote.jobs where tenant = $1 and id = $2;

-- name: next_tenant
select coalesce(
    (select min(tenant) from malote.jobs where run_at <= (select malote.clock_ms()) and tenant > $1),
    (select min(tenant) from malote.jobs where run_at <= (select malote.clock_ms()))
);

-- name: claim
with oldest as (
    select tenant, id from malote.jobs where tenant = $1 and run_at <= (select malote.clock_ms())
    order by run_at limit 1 for update skip locked
)
update malote.jobs j set run_at = malote.clock_ms() + $2
from oldest where j.tenant = oldest.tenant and j.id = oldest.id
returning (select id from malote.tenants where no = j.tenant), j.id;

-- name: save
update malote.jobs set task = $3, count = $4, received = $5, skipped = $6, run_at = $7
where tenant = $1 and id = $2 and run_at is not null
returning true;

-- name: cancel
update malote.jobs set run_at = null, cancelled = true where tenant = $1 and id = $2 and run_at is not null
returning true;
