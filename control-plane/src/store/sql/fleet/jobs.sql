-- name: create
insert into malote.fleet_jobs (id, task, dry_run, tenants, tenant_ids, created_at) values ($1, $2, $3, $4, $5, $6);

-- name: list
-- The job with an id, or the newest below a place. This and the next are planned anew each time.
select id, created_at, task, null::integer as tenant, dry_run, done, cancelled, count, received, skipped,
    cardinality(tenant_ids) as tenants, case when $1 is not null then tenant_ids end as tenant_ids
from malote.fleet_jobs
where ($1 is null or id = $1) and (created_at, id) < ($2, $3)
order by created_at desc, id desc
limit $4;

-- name: list_own
-- The same of tenants' own jobs, but for those of the tenant $5.
select id, created_at, task, tenant, (select id from shard.tenants where no = tenant) as tenant_id, false as dry_run,
    run_at is null as done, cancelled, count, 0::bigint as received, 0::bigint as skipped, null::integer as tenants,
    null::text[] as tenant_ids
from shard.jobs
where parent is null and ($1 is null or id = $1) and (created_at, id) < ($2, $3)
    and tenant is distinct from (select no from shard.tenants where id = $5)
order by created_at desc, id desc
limit $4;

-- name: sums
select coalesce(sum(count), 0)::bigint, coalesce(sum(received), 0)::bigint, count(*) filter (where skipped), count(run_at)
from shard.jobs where parent = $1;

-- name: recipients
select (select id from shard.tenants where no = tenant), task, tenant
from shard.jobs
where parent = $1 and strpos(task, '"received":') > 0
order by tenant
limit $2;

-- name: running
select id from malote.fleet_jobs where not done order by created_at;

-- name: lock
select task, dry_run, tenants, after_tenant, cancelled, created_at
from malote.fleet_jobs
where id = $1 and not done
for update skip locked;

-- name: with_events
-- A copy is newer than its event, so this looks from the period's start to the end.
select t.no, 0
from unnest($1) as t (no)
where (
    select true from shard.events
    where tenant = t.no and seq >= $2 and ($3 is null or type collate "C" = $3 and type <> '')
    limit 1
);

-- name: with_troubles
-- What a pause has just dropped is not in the log yet.
select w.tenant, w.no
from shard.webhooks w
where w.tenant = any ($1) and w.deleted_at is null and (
    (select true from shard.log where tenant = w.tenant and webhook = w.no and troubled limit 1)
    or (select strpos(state, '"dropped":') > 0 from shard.webhook_states where tenant = w.tenant and webhook = w.no)
);

-- name: add_parts
insert into shard.jobs (tenant, id, task, parent, dry_run) select *, $4, $5 from unnest($1, $2, $3);

-- name: go_on
update malote.fleet_jobs set after_tenant = $2 where id = $1;

-- name: cancel
update malote.fleet_jobs set cancelled = true, after_tenant = null where id = $1 and not done returning true;

-- name: cancel_parts
-- It waits for no turn, which could be waiting for a part that it has already.
update shard.jobs j set run_at = null, cancelled = true
from (select tenant, id from shard.jobs where parent = $1 and run_at is not null for update skip locked) part
where j.tenant = part.tenant and j.id = part.id;

-- name: finish
update malote.fleet_jobs set done = true, count = $2, received = $3, skipped = $4 where id = $1;
