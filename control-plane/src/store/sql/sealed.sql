-- name: under_other_keys
select tenant, no, credentials
from malote.webhooks
where substring(credentials for $2) <> all ($1) and no > $3
order by no
limit $4;

-- name: replace
update malote.webhooks set credentials = $4 where tenant = $1 and no = $2 and credentials = $3 returning no;
