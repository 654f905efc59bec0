-- name: get
select w.*
from unnest($1, $2) as wanted (tenant, webhook),
lateral (
    select tenant, no, credentials from shard.webhooks
    where tenant = wanted.tenant and no between wanted.webhook and wanted.webhook limit 1
) w;

-- name: outdated_credentials
-- Each `outdated_` statement returns up to $7 rows after ($4, $5, $6) whose first $2 bytes are none
-- of the fingerprints $1. If $3 is true, it also returns values that are not sealed. A deleted
-- webhook has no credentials.
select tenant, no, 0, '', credentials from shard.webhooks
where substring(credentials for $2) <> all ($1) and (tenant, no) > ($4, $5)
order by tenant, no
limit $7;

-- name: outdated_urls
select tenant, no, 0, url, sealed_url from shard.webhooks
where coalesce(substring(sealed_url for $2) <> all ($1), $3) and (tenant, no) > ($4, $5)
order by tenant, no
limit $7;

-- name: outdated_former_urls
select tenant, webhook, url_version, url, sealed_url from shard.former_urls
where coalesce(substring(sealed_url for $2) <> all ($1), $3) and (tenant, webhook, url_version) > ($4, $5, $6)
order by tenant, webhook, url_version
limit $7;

-- name: outdated_former_templates
select tenant, webhook, tag, template, sealed_template from shard.former_templates
where coalesce(substring(sealed_template for $2) <> all ($1), $3) and (tenant, webhook, tag) > ($4, $5, $6)
order by tenant, webhook, tag
limit $7;

-- name: replace_credentials
-- Each `replace_` statement gives the row ($1, $2, $3) the sealed value $5 and the clear part $6,
-- if its sealed value is still $4.
update shard.webhooks set credentials = $5 where tenant = $1 and no = $2 and credentials = $4 returning true;

-- name: replace_url
update shard.webhooks set sealed_url = $5, url = $6
where tenant = $1 and no = $2 and sealed_url is not distinct from $4 returning true;

-- name: replace_former_url
update shard.former_urls set sealed_url = $5, url = $6
where tenant = $1 and webhook = $2 and url_version = $3 and sealed_url is not distinct from $4 returning true;

-- name: replace_former_template
update shard.former_templates set sealed_template = $5, template = $6
where tenant = $1 and webhook = $2 and tag = $3 and sealed_template is not distinct from $4 returning true;
