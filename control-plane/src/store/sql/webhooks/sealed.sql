-- name: under_other_keys
-- Up to $4 rows, until they have passed $5 bytes.
select tenant, no, credentials
from (
    select *, sum(octet_length(credentials)) over (order by no) - octet_length(credentials) as bytes_before
    from (
        select tenant, no, credentials from shard.webhooks
        where substring(credentials for $2) <> all ($1) and no > $3
        order by no
        limit $4
    ) found
) measured
where bytes_before < $5
order by no;

-- name: get
select w.*
from unnest($1, $2) as wanted (tenant, webhook),
lateral (
    select tenant, no, credentials from shard.webhooks
    where tenant = wanted.tenant and no between wanted.webhook and wanted.webhook limit 1
) w;

-- name: replace
update shard.webhooks set credentials = $4 where tenant = $1 and no = $2 and credentials = $3 returning no;
