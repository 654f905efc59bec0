-- name: get
select no, name, definition from malote.policies where name = $1;

-- name: lock_tenants
-- Before the policy, because a change of a tenant holds the tenant while its foreign key waits for the policy.
select count(*) from (select from malote.tenants where policy = $1 order by id for no key update) as locked;

-- name: lock
select no, name, definition from malote.policies where name = $1 for update;

-- name: list
select no, name, definition from malote.policies where no < $1 order by no desc limit $2;

-- name: put
insert into malote.policies (name, definition) values ($1, $2)
on conflict (name) do update set definition = excluded.definition;

-- name: restamp_tenants
-- Locks are taken in the order of ids, as by every transaction that waits for several tenants.
with locked as materialized (select no from malote.tenants where policy = $1 order by id for no key update)
update malote.tenants
set config_stamp = malote.new_stamp(), chore_at = malote.clock_ms()
where no = any (array(select no from locked));

-- name: delete
delete from malote.policies where name = $1 returning no;
