-- name: in_force
select task, tenants from malote.fleet_jobs where recalls;

-- name: of_tenant
select task from malote.fleet_jobs where recalls and (tenants is null or $1 = any (tenants));

-- name: renew
update malote.fleet set recalls_stamp = malote.new_stamp();
