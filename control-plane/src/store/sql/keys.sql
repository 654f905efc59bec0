-- name: insert
with owner as (select no from malote.directory where id = $2 and no is not null for key share)
insert into malote.keys (id, tenant, name, scopes, hash, webhook, webhook_id)
select $1, (select no from owner), $3, $4, $5, $6, $7
where $2 is null or exists (select from owner)
returning no, created_at, tenant;

-- name: find
select k.no, k.id, t.id as tenant, k.name, k.scopes, k.created_at, k.webhook_id
from malote.keys k
left join malote.directory t on t.no = k.tenant
where k.hash = $1;

-- name: list
select k.no, k.id, t.id as tenant, k.name, k.scopes, k.created_at, k.webhook_id
from malote.keys k
left join malote.directory t on t.no = k.tenant
where ($1 or t.id <> $4) and k.no < $2
order by k.no desc
limit $3;

-- name: list_of_tenant
select no, id, $1 as tenant, name, scopes, created_at, webhook_id
from malote.keys k
where tenant = (select no from malote.directory where id = $1) and ($4 is null or webhook = $4) and no < $2
order by no desc
limit $3;

-- name: delete
delete from malote.keys where id = $1 and ($2 or (select id from malote.directory t where t.no = tenant) <> $3)
returning tenant;

-- name: delete_confined
delete from malote.keys where tenant = $1 and webhook is not null and (webhook = $2 or id = $3) returning id;
