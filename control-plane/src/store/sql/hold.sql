-- name: set
update malote.fleet set held = $1;
