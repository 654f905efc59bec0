-- name: get
select w.no, w.id, w.name, w.url, w.sealed_url, w.url_version, w.events, w.filter, w.max_concurrency, w.options,
    w.credentials, w.metadata, w.created_at, w.updated_at, w.deleted_at, s.state
from shard.webhooks w
left join shard.webhook_states s on s.tenant = w.tenant and s.webhook = w.no
where w.tenant = $1 and w.id = $2 and w.deleted_at is null;

-- name: select
-- Up to $4 rows, until they have passed $5 bytes.
select *
from (
    select *, sum(bytes) over (order by no desc) as bytes_so_far
    from (
        select w.no, w.id, w.name, w.url, w.sealed_url, w.url_version, w.events, w.filter, w.max_concurrency,
            w.options, w.credentials, w.metadata, w.created_at, w.updated_at, w.deleted_at,
            (select state from shard.webhook_states s where s.tenant = w.tenant and s.webhook = w.no),
            octet_length(concat(w.events, w.filter, w.metadata)) + coalesce(octet_length(w.credentials), 0) as bytes
        from shard.webhooks w
        where w.tenant = $1 and (w.deleted_at is null or w.deleted_at >= $2) and w.no < $3
        order by w.no desc
        limit $4
    ) found
) measured
where bytes_so_far - bytes < $5
order by no desc;

-- name: summaries
select w.no, w.id, w.url, w.sealed_url, w.url_version, w.max_concurrency, w.options,
    (select state from shard.webhook_states s where s.tenant = w.tenant and s.webhook = w.no)
from shard.webhooks w
where w.tenant = $1 and (w.deleted_at is null or w.deleted_at >= $2);

-- name: summaries_of
select w.*, (select state from shard.webhook_states s where s.tenant = $1 and s.webhook = w.no)
from unnest($2) as wanted (no),
lateral (
    select no, id, url, sealed_url, url_version, max_concurrency, options from shard.webhooks
    where tenant = $1 and no between wanted.no and wanted.no limit 1
) w;

-- name: failing
-- As `Health::is_failing` has it, or paused by failures. An index would make every turn dearer.
select s.pending, s.webhook, s.tenant
from shard.webhook_states s
join shard.webhooks w on w.tenant = s.tenant and w.no = s.webhook
where w.deleted_at is null and s.tenant is distinct from (select no from shard.tenants where id = $2) and (
    starts_with(s.state, '{"paused":"failures"') or starts_with(s.state, '{"paused":"gone"')
    or strpos(s.state, '"failed_requests":') > 0 and substring(s.state from '"failed_requests":([0-9]+)')::bigint >= $3
)
order by s.pending desc, s.webhook desc
limit $1;

-- name: by_backlog
select s.pending, s.webhook, s.tenant
from shard.webhook_states s
join shard.webhooks w on w.tenant = s.tenant and w.no = s.webhook
where s.busy and s.pending > 0 and w.deleted_at is null
    and s.tenant is distinct from (select no from shard.tenants where id = $2)
order by s.pending desc, s.webhook desc
limit $1;

-- name: ranked
select w.no, w.id, w.url, w.sealed_url, w.url_version, w.max_concurrency, w.options,
    (select state from shard.webhook_states s where s.tenant = w.tenant and s.webhook = w.no),
    t.id as tenant_id, t.no as tenant, malote.clock_ms() as now
from unnest($1, $2) as wanted (tenant, webhook)
join shard.webhooks w on w.tenant = wanted.tenant and w.no = wanted.webhook
join shard.tenants t on t.no = w.tenant;

-- name: owners
select t.id
from shard.webhooks w
join shard.tenants t on t.no = w.tenant
where w.id = $1 and w.deleted_at is null
limit 2;

-- name: owner
select t.id from shard.webhooks w join shard.tenants t on t.no = w.tenant where w.no = $1;

-- name: number
select nextval('malote.webhooks_no_seq')::integer;

-- name: count
update shard.tenants set webhook_count = webhook_count + $2 where no = $1;

-- name: insert
-- Citus garbles an insert that selects straight from a table, if it or a default calls a function that is not immutable.
with published as materialized (select coalesce(max(last_seq), 0) as last_seq from shard.tenant_states where tenant = $1)
insert into shard.webhooks (
    tenant, id, name, url, url_version, events, filter, max_concurrency, credentials, options, metadata, sealed_url,
    no, created_after, subscribed_after
) overriding system value
select $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, last_seq, last_seq from published;

-- name: update
update shard.webhooks
set name = $3, url = $4, url_version = $5, events = $6, filter = $7, max_concurrency = $8, credentials = $9,
    options = $10, metadata = $11, sealed_url = $12, updated_at = malote.clock_ms(),
    subscribed_after = case
        when events @> $6 and events <@ $6 and filter is not distinct from $7 then subscribed_after
        else (select coalesce(max(last_seq), 0) from shard.tenant_states where tenant = $1)
    end
where tenant = $1 and id = $2 and deleted_at is null;

-- name: delete
update shard.webhooks set deleted_at = malote.clock_ms(), credentials = null, metadata = '{}'
where tenant = $1 and no = $2;
