-- name: oldest
select tenant, (select id from malote.tenants where no = tenant), seq
from malote.notifications where not forwarded order by seq limit $1;

-- name: mark
update malote.notifications set forwarded = true where tenant = $1 and seq = $2;
