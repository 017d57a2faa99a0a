-- The image runs this with psql, in the database POSTGRES_DB.
\getenv password PG_PASSWORD
CREATE ROLE st_user_sink LOGIN PASSWORD :'password';
GRANT USAGE, CREATE ON SCHEMA public TO st_user_sink;
