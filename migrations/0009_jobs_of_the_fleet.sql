-- A job of the fleet becomes a job like any other, whose task is to hand out copies of its `part`.
insert into malote.jobs (tenant, id, created_at, run_at, done, dry_run, cancelled, tenant_ids, count, received, task)
select 0, id, created_at, case when after_tenant is not null then created_at end, after_tenant is null, dry_run,
    cancelled, tenant_ids, count, received,
    jsonb_build_object('fan_out', jsonb_build_object(
        'after', coalesce(after_tenant, 0),
        'tenants', cardinality(tenant_ids),
        'part', case when terms ? 'recall'
            then jsonb_build_object('recall', terms || jsonb_build_object('after', 0, 'made_at', created_at))
            else jsonb_build_object('replay', (terms -> 'replay') || jsonb_build_object(
                'webhook', 0, 'after', 0, 'end', greatest(until, 0) << 20, 'open_ended', until > created_at
            ))
        end
    ))::text
from malote.fleet_jobs, lateral (select task::jsonb as terms, (task::jsonb #>> '{replay,until}')::bigint as until) stored;

drop table malote.fleet_jobs;
