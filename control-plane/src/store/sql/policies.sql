-- name: get
select no, name, definition from malote.policies where name = $1;

-- name: lock
select no, name, definition from malote.policies where name = $1 for update;

-- name: list
select no, name, definition from malote.policies where no < $1 order by no desc limit $2;

-- name: put
insert into malote.policies (name, definition) values ($1, $2)
on conflict (name) do update set definition = excluded.definition, stamp = excluded.stamp;

-- name: note_tenants
-- Updating a row that is there waits for a replica that is forgetting it, which has looked under the old policy.
insert into malote.tenants_to_wake select no from malote.tenants where policy = $1
on conflict (tenant) do update set tenant = excluded.tenant;

-- name: lock_noted
-- A tenant that has been deleted since has no lock to take.
select tenant
from (select tenant from malote.tenants_to_wake order by tenant limit $1 for update skip locked) noted
where (select true from malote.tenants where no = noted.tenant for no key update skip locked)
    or not exists (select from malote.tenants where no = noted.tenant);

-- name: wake
update malote.tenants t set chore_at = 0
where no = any($1) and (select true from malote.queue where tenant = t.no limit 1);

-- name: forget_noted
delete from malote.tenants_to_wake where tenant = any($1);

-- name: delete
delete from malote.policies where name = $1 returning no;
