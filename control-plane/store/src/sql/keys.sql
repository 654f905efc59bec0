-- name: insert
with owner as (select no from malote.directory where id = $2 and no is not null for key share)
insert into malote.keys (id, tenant, name, scopes, hash, webhook, webhook_id, expires_at)
select $1, (select no from owner), $3, $4, $5, $6, $7, $8
where $2 is null or exists (select from owner)
returning *, $2 as tenant_id;

-- name: find
select k.*, t.id as tenant_id, malote.clock_ms() as now
from malote.keys k
left join malote.directory t on t.no = k.tenant
where k.hash = $1;

-- name: get
select k.*, t.id as tenant_id
from malote.keys k
left join malote.directory t on t.no = k.tenant
where k.id = $1;

-- name: list
select k.*, t.id as tenant_id
from malote.keys k
left join malote.directory t on t.no = k.tenant
where ($1 or t.id <> $4) and k.no < $2
order by k.no desc
limit $3;

-- name: list_of_tenant
select *, $1 as tenant_id
from malote.keys k
where tenant = (select no from malote.directory where id = $1) and ($4 is null or webhook = $4) and no < $2
order by no desc
limit $3;

-- name: delete
delete from malote.keys where no = $1 returning true;

-- name: delete_confined
delete from malote.keys k where tenant = $1 and webhook = $2
returning *, (select id from malote.directory t where t.no = k.tenant) as tenant_id;

-- name: note_uses
-- Skips a key that is locked: either it is being deleted, or another replica is noting a use from
-- about the same time.
update malote.keys k set last_used_at = greatest(last_used_at, used.at)
from (
    select no, at from malote.keys join unnest($1, $2) as uses (hash, at) using (hash)
    for no key update of keys skip locked
) used
where k.no = used.no;
