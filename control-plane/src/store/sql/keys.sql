-- name: insert
with owner as (select no from malote.tenants where id = $2 for key share)
insert into malote.keys (id, tenant, name, scopes, hash)
select $1, (select no from owner), $3, $4, $5
where $2 is null or exists (select from owner)
returning no, created_at, tenant;

-- name: find
select k.no, k.id, t.id as tenant, k.name, k.scopes, k.created_at
from malote.keys k
left join malote.tenants t on t.no = k.tenant
where k.hash = $1;

-- name: list
select k.no, k.id, t.id as tenant, k.name, k.scopes, k.created_at
from malote.keys k
left join malote.tenants t on t.no = k.tenant
where ($1 or t.id <> $4) and k.no < $2
order by k.no desc
limit $3;

-- name: list_of_tenant
select no, id, $1 as tenant, name, scopes, created_at
from malote.keys
where tenant = (select no from malote.tenants where id = $1) and no < $2
order by no desc
limit $3;

-- name: delete
delete from malote.keys where id = $1 and ($2 or (select id from malote.tenants t where t.no = tenant) <> $3)
returning tenant;
