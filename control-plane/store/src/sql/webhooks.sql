-- A statement that goes through all of a tenant's webhooks says `id <> ''`, and so gets the index without the deleted.

-- name: get
select w.no, w.id, w.name, w.url, w.sealed_url, w.url_version, w.events, w.filter, w.max_concurrency, w.options,
    w.credentials, w.metadata, w.created_at, w.updated_at, w.deleted_at, s.state
from shard.webhooks w
left join shard.webhook_states s on s.tenant = w.tenant and s.webhook = w.no
where w.tenant = $1 and w.id = $2 and w.deleted_at is null;

-- name: by_no
select w.no, w.id, w.name, w.url, w.sealed_url, w.url_version, w.events, w.filter, w.max_concurrency, w.options,
    w.credentials, w.metadata, w.created_at, w.updated_at, w.deleted_at,
    (select state from shard.webhook_states s where s.tenant = w.tenant and s.webhook = w.no)
from shard.webhooks w
where w.tenant = $1 and w.no between $2 and $2;

-- name: list
-- Up to $3 rows, until they have passed $4 bytes.
select *
from (
    select *, sum(bytes) over (order by no desc) as bytes_so_far
    from (
        select w.no, w.id, w.name, w.url, w.sealed_url, w.url_version, w.events, w.filter, w.max_concurrency,
            w.options, w.credentials, w.metadata, w.created_at, w.updated_at, w.deleted_at,
            (select state from shard.webhook_states s where s.tenant = w.tenant and s.webhook = w.no),
            octet_length(concat(w.events, w.filter, w.metadata)) + coalesce(octet_length(w.credentials), 0) as bytes
        from shard.webhooks w
        where w.tenant = $1 and w.deleted_at is null and w.id <> '' and w.no < $2
        order by w.no desc
        limit $3
    ) found
) measured
where bytes_so_far - bytes < $4
order by no desc;

-- name: queues
-- Those of the webhooks that exist, and of the deleted ones that may have a delivery from the seq $2 on and below $3.
select w.no, (select state from shard.webhook_states s where s.tenant = $1 and s.webhook = w.no)
from (
    select no from shard.webhooks where tenant = $1 and deleted_at is null and id <> ''
    union all
    select no from shard.webhooks where tenant = $1 and last_seq >= $2 and created_after < $3
) w;

-- name: deleted_edge
select last_seq from shard.webhooks where tenant = $1 and last_seq >= $2 and last_seq < $3
order by last_seq desc offset $4 limit 1;

-- name: count_between
select webhook_count + (
    select count(*) from (select from shard.webhooks where tenant = $1 and last_seq >= $2 and created_after < $3 limit $4) deleted
)
from shard.tenants where no = $1;

-- name: summaries
select w.*, (select state from shard.webhook_states s where s.tenant = $1 and s.webhook = w.no)
from unnest($2) as wanted (no),
lateral (
    select no, id, url, sealed_url, url_version, max_concurrency, options from shard.webhooks
    where tenant = $1 and no between wanted.no and wanted.no limit 1
) w;

-- name: failing
-- An index would make every turn dearer.
select s.pending, s.webhook, s.tenant
from shard.webhook_states s
join shard.webhooks w on w.tenant = s.tenant and w.no = s.webhook
where s.failing and w.deleted_at is null and s.tenant is distinct from (select no from shard.tenants where id = $2)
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

-- name: count_creation
update shard.tenants
set creations = case when creations_period = $2 then creations + 1 else 1 end, creations_period = $2
where no = $1
returning creations;

-- name: count
update shard.tenants set webhook_count = webhook_count + $2 where no = $1;

-- name: insert
-- Citus garbles an insert that selects straight from a table, if it or a default calls a function that is not immutable.
with published as materialized (select coalesce(max(last_seq), 0) as last_seq from shard.tenant_states where tenant = $1)
insert into shard.webhooks (
    tenant, id, name, url, url_version, events, filter, max_concurrency, credentials, options, metadata, sealed_url,
    no, created_at, updated_at, created_after, subscribed_after
) overriding system value
select $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $14, last_seq, last_seq from published;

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
update shard.webhooks
set deleted_at = malote.clock_ms(), credentials = null, metadata = '{}', events = '{}', filter = null,
    last_seq = greatest(
        (select seq from shard.log where tenant = $1 and webhook = $2 order by seq desc limit 1),
        (select seq from shard.queue where tenant = $1 and webhook = $2 order by seq desc limit 1)
    )
where tenant = $1 and no = $2;
