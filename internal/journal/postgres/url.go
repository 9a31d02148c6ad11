package postgres

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tarski/tarski/internal/diag"
)

// IsURL reports whether a store's location names a PostgreSQL database.
func IsURL(location string) bool {
	scheme, _, found := strings.Cut(location, "://")
	return found && (strings.EqualFold(scheme, "postgres") || strings.EqualFold(scheme, "postgresql"))
}

// Redact returns the server and database of a URL and nothing else of it, so that it is safe to show.
func Redact(url string) string {
	config, err := parse(url)
	if err != nil {
		return "postgres://…"
	}
	c := config.ConnConfig
	return "postgres://" + net.JoinHostPort(c.Host, strconv.Itoa(int(c.Port))) + "/" + c.Database
}

// parse never repeats the URL, nor the driver's account of it: in a malformed one any part may be the password.
func parse(url string) (*pgxpool.Config, error) {
	invalid := diag.New("store.url.invalid", "the store's URL, or a PG variable or file that completes it, cannot be read").
		WithHint("write postgres://USER:PASSWORD@HOST:PORT/DATABASE?sslmode=MODE, with any @ / ? # or %% in a value percent-encoded")
	_, rest, _ := strings.Cut(url, "://")
	// Otherwise part of a password would be taken for a host or database, which errors do name.
	at := strings.LastIndex(rest, "@")
	if !IsURL(url) || at > 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, invalid
	}
	config, err := pgxpool.ParseConfig("postgres://" + rest)
	if err != nil {
		return nil, invalid
	}
	return config, nil
}

// configure returns the settings for connections to url, none of which waits longer than the timeout in silence.
func (s *Store) configure(url string) (*pgxpool.Config, error) {
	config, err := parse(url)
	if err != nil {
		return nil, err
	}
	config.AfterConnect = useByteaArrays
	c := config.ConnConfig
	// This keeps nothing in the server's session, as a pooler in transaction mode needs.
	c.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	c.RuntimeParams["application_name"] = cmp.Or(c.RuntimeParams["application_name"], "tarski")
	c.ConnectTimeout = cmp.Or(c.ConnectTimeout, s.timeout)
	c.OnNotice = noteUnreplicated
	dial := c.DialFunc
	c.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if local, ok := conn.LocalAddr().(*net.TCPAddr); ok {
			s.localIP.Store(new(local.AddrPort().Addr().Unmap()))
		}
		return watch(conn, s.timeout), nil
	}
	return config, nil
}
