-- name: floor
-- An index on the floor would make every turn dearer; this scan is rare instead.
select min(floor) from shard.webhook_states;

-- name: tenants_below
select id from shard.tenants where no in (select tenant from shard.webhook_states where floor < $1);

-- name: trim_log
with batch as (
    select w.tenant, w.no as webhook, l.seq from shard.webhooks w, lateral (
        select seq from shard.log
        where tenant = w.tenant and webhook = w.no
            and seq >= case when (w.tenant, w.no) = ($3, $4) then $5 else $1 end and seq < $2
        order by seq limit $6
    ) l
    where (w.tenant, w.no) >= ($3, $4) order by w.tenant, w.no, l.seq limit $6
), deleted as (
    delete from shard.log l using batch where l.tenant = batch.tenant and l.webhook = batch.webhook and l.seq = batch.seq
)
select tenant, webhook, seq from batch order by tenant desc, webhook desc, seq desc limit 1;

-- name: trim_events
-- An event stays for as long as a delivery in the queue may need it.
with batch as (
    select t.no as tenant, e.seq from shard.tenants t, lateral (
        select seq from shard.events
        where tenant = t.no
            and seq >= case when t.no = $3 then $5 else $1 end
            and seq < least($2, (select min(floor) from shard.webhook_states where tenant = t.no))
        order by seq limit $6
    ) e
    where t.no >= $3 order by t.no, e.seq limit $6
), deleted as (
    delete from shard.events e using batch where e.tenant = batch.tenant and e.seq = batch.seq
)
select tenant, $4, seq from batch order by tenant desc, seq desc limit 1;

-- name: trimmed
update shard.partitions set kept_from = least($1, end_seq) where kept_from < least($1, end_seq);

-- name: forget_urls
delete from shard.former_urls where (tenant, webhook, url_version) in (
    select tenant, webhook, url_version from shard.former_urls where replaced_at < $1 limit $2 for update skip locked
) returning true;

-- name: forget_templates
delete from shard.former_templates where (tenant, webhook, tag) in (
    select tenant, webhook, tag from shard.former_templates where replaced_at < $1 limit $2 for update skip locked
) returning true;

-- name: forget_webhooks
with gone as (
    delete from shard.webhooks where (tenant, no) in (
        select tenant, no from shard.webhooks w
        where deleted_at < $1
            and (select floor from shard.webhook_states where tenant = w.tenant and webhook = w.no) is null
        limit $2 for update skip locked
    ) returning tenant, no
), states as (
    delete from shard.webhook_states s using gone where s.tenant = gone.tenant and s.webhook = gone.no
), notifications as (
    delete from shard.notifications n using gone where n.tenant = gone.tenant and n.webhook = gone.no
)
select true from gone;

-- name: forget_notifications
delete from shard.notifications where (tenant, seq) in (
    select tenant, seq from shard.notifications where seq < $1 limit $2 for update skip locked
) returning true;

-- name: forget_jobs
delete from shard.jobs where (tenant, id) in (
    select tenant, id from shard.jobs where run_at is null and created_at < $1 limit $2 for update skip locked
) returning true;

-- name: forget_dispatchers
delete from malote.dispatchers where id in (
    select id from malote.dispatchers where last_seen_at < $1 limit $2 for update skip locked
) returning true;

-- name: forget_fleet_jobs
delete from malote.fleet_jobs where id in (
    select id from malote.fleet_jobs where done and created_at < $1 limit $2 for update skip locked
) returning true;

-- name: forget_recalls
delete from shard.recalls where job in (
    select job from shard.recalls where created_at < $1 limit $2 for update skip locked
) returning true;

-- name: forget_routes
delete from malote.directory where id in (
    select id from malote.directory where deleted_at < $1 limit $2 for update skip locked
) returning true;

-- name: forget_audit
delete from malote.audit where (at, no) in (
    select at, no from malote.audit where at < $1 limit $2 for update skip locked
) returning true;

-- name: forget_usage
delete from shard.usage where (tenant, day) in (
    select tenant, day from shard.usage where day < $1 limit $2 for update skip locked
) returning true;

-- name: forget_activity
delete from malote.activity where start in (
    select start from malote.activity where start < $1 limit $2 for update skip locked
) returning true;
