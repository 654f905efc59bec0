-- name: create
insert into malote.fleet_jobs (id, task, dry_run, recalls, tenants, tenant_ids, created_at)
values ($1, $2, $3, $4, $5, $6, $7);

-- name: list
-- The fleet's jobs and tenants' own: the one with an id, or the newest below a place. It is planned anew each time.
(
    select f.id, f.created_at, f.task, null::integer as tenant, null as tenant_id, f.dry_run, f.done, f.cancelled,
        coalesce(parts.count, f.count) as count, coalesce(parts.received, f.received) as received,
        coalesce(parts.skipped, f.skipped) as skipped, cardinality(f.tenant_ids) as tenants,
        case when $1 is not null then f.tenant_ids end as tenant_ids
    from malote.fleet_jobs f,
    lateral (
        select sum(count)::bigint as count, sum(received)::bigint as received, sum(skipped::integer) as skipped
        from malote.jobs where not f.done and parent = f.id
    ) parts
    where ($1 is null or f.id = $1) and (f.created_at, f.id) < ($2, $3)
    order by f.created_at desc, f.id desc
    limit $4
)
union all
(
    select id, created_at, task, tenant, (select id from malote.tenants where no = tenant) as tenant_id, false,
        run_at is null, cancelled, count, 0, 0, null, null
    from malote.jobs
    where parent is null and ($1 is null or id = $1) and (created_at, id) < ($2, $3)
    order by created_at desc, id desc
    limit $4
)
order by created_at desc, id desc
limit $4;

-- name: recipients
select (select id from malote.tenants where no = tenant), task
from malote.jobs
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

-- name: next_tenants
select no from malote.tenants where no > $1 and ($2 is null or no = any ($2)) order by no limit $3;

-- name: with_events
-- A copy is newer than its event, so this looks from the period's start to the end.
select t.no, 0
from unnest($1) as t (no)
where (
    select true from malote.events
    where tenant = t.no and seq >= $2 and ($3 is null or type collate "C" = $3 and type <> '')
    limit 1
);

-- name: with_troubles
-- What a pause has just dropped is not in the log yet.
select w.tenant, w.no
from malote.webhooks w
where w.tenant = any ($1) and w.deleted_at is null and (
    (select true from malote.log where tenant = w.tenant and webhook = w.no and troubled limit 1)
    or (select strpos(state, '"dropped":') > 0 from malote.webhook_states where tenant = w.tenant and webhook = w.no)
);

-- name: add_parts
insert into malote.jobs (tenant, id, task, parent, dry_run) select *, $4, $5 from unnest($1, $2, $3);

-- name: go_on
update malote.fleet_jobs set after_tenant = $2 where id = $1;

-- name: cancel
update malote.fleet_jobs set cancelled = true, after_tenant = null where id = $1 and not done returning true;

-- name: cancel_parts
-- It waits for no turn, which could be waiting for a part that it has already.
update malote.jobs j set run_at = null, cancelled = true
from (select tenant, id from malote.jobs where parent = $1 and run_at is not null for update skip locked) part
where j.tenant = part.tenant and j.id = part.id;

-- name: finish
update malote.fleet_jobs
set done = true, (count, received, skipped) = (
    select coalesce(sum(count), 0), coalesce(sum(received), 0), count(*) filter (where skipped)
    from malote.jobs where parent = $1
)
where id = $1 and after_tenant is null and not exists (select from malote.jobs where parent = $1 and run_at is not null);
