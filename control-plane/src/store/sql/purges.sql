-- name: request
with states as (delete from malote.webhook_states where tenant = $1)
insert into malote.purges (tenant) values ($1);
