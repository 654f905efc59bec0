-- name: next_tenant
select coalesce(
    (select min(tenant) from malote.notifications where not forwarded and tenant > $1),
    (select min(tenant) from malote.notifications where not forwarded)
);

-- name: oldest
select (select id from malote.tenants where no = $1), seq
from malote.notifications where tenant = $1 and not forwarded order by seq limit $2;

-- name: mark
update malote.notifications set forwarded = true where tenant = $1 and seq = $2;
