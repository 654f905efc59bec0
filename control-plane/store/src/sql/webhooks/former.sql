-- name: keep_url
insert into shard.former_urls (tenant, webhook, url_version, url, sealed_url) values ($1, $2, $3, $4, $5);

-- name: urls
select f.*
from unnest($2, $3) wanted (webhook, url_version)
cross join lateral (
    select webhook, url_version, url, sealed_url
    from shard.former_urls
    where tenant = $1 and webhook = wanted.webhook and url_version = wanted.url_version
    limit 1
) f;

-- name: keep_template
insert into shard.former_templates (tenant, webhook, tag, template, sealed_template) values ($1, $2, $3, '', $4)
on conflict (tenant, webhook, tag) do update set replaced_at = excluded.replaced_at;

-- name: template
select template, sealed_template from shard.former_templates where tenant = $1 and webhook = $2 and tag = $3;

-- name: templated_until
select webhook, max(replaced_at) from shard.former_templates where tenant = $1 and webhook = any ($2) group by webhook;
