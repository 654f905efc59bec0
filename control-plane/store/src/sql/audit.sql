-- name: insert
insert into malote.audit (tenant, action, actor, credential, object_id, changes, webhook_id)
values ($1, $2, $3, $4, $5, $6, $7);

-- name: insert_unless_recent
insert into malote.audit (tenant, action, actor, credential, object_id, changes)
select $1, $2, $3, $4, $5, $6
where not exists (
    select from malote.audit
    where tenant = $1 and action = $2 and actor is not distinct from $3 and credential = $4 and object_id = $5
        and at > (select malote.clock_ms() - $7)
);

-- name: list
-- Returns up to $9 entries, and stops once their changes have passed $10 bytes. It gets a custom
-- plan, so that the conditions which are not given fall away.
select *
from (
    select *, sum(octet_length(changes)) over (order by at desc, no desc) as bytes_so_far
    from (
        select a.at, a.no, coalesce(t.id, gone.id) as tenant_id, action, actor, credential, object_id, changes,
            webhook_id
        from malote.audit a
        left join malote.directory t on t.no = a.tenant
        left join malote.deleted_tenants gone on gone.no = a.tenant
        where (a.tenant is null or t.no is not null or gone.no is not null)
            and ($1 is null or a.tenant = $1) and ($2 is null or gone.id = $2)
            and ($3 is null or action like $3) and ($4 is null or object_id = $4) and ($5 is null or actor = $5)
            and ($11 is null or $11 in (object_id, webhook_id))
            and ($12 is null or coalesce(t.id, gone.id) is distinct from $12)
            and a.at >= greatest($6, (select malote.clock_ms() - audit_retention_ms from malote.installation))
            and (a.at, a.no) < ($7, $8)
        order by a.at desc, a.no desc
        limit $9
    ) found
) measured
where bytes_so_far - octet_length(changes) < $10
order by at desc, no desc;
