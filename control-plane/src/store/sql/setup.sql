-- name: missing_role
-- It reads only the catalog, which takes no rights.
select quote_ident(pg_get_userbyid(t.relowner)), quote_ident(current_user)
from pg_class t join pg_namespace s on s.oid = t.relnamespace
where s.nspname = 'malote' and t.relname in ('log', 'migrations') and not pg_has_role(t.relowner, 'usage');

-- name: write_nothing
update malote.format set version = version where false;
