-- PostgreSQL's container runs this at its first start. Temporal's role cannot open Jurat's database.
\getenv jurat_password JURAT_DB_PASSWORD
\getenv temporal_password TEMPORAL_DB_PASSWORD

CREATE ROLE jurat LOGIN PASSWORD :'jurat_password';
CREATE DATABASE jurat OWNER jurat;

CREATE ROLE temporal LOGIN PASSWORD :'temporal_password';
CREATE DATABASE temporal OWNER temporal;
CREATE DATABASE temporal_visibility OWNER temporal;

REVOKE CONNECT ON DATABASE jurat, temporal, temporal_visibility FROM PUBLIC;
