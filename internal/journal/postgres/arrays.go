package postgres

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// column returns one field of every row, to be sent as an array.
func column[Row, Field any](rows []Row, field func(Row) Field) []Field {
	fields := make([]Field, len(rows))
	for i, row := range rows {
		fields[i] = field(row)
	}
	return fields
}

// byteaArrays encodes a [][]byte in one allocation. The driver's own way, by reflection into a buffer
// that keeps growing, is most of what a commit would cost this process.
type byteaArrays struct{ pgtype.Codec }

func useByteaArrays(_ context.Context, conn *pgx.Conn) error {
	usual, _ := conn.TypeMap().TypeForOID(pgtype.ByteaArrayOID) // it is built in
	conn.TypeMap().RegisterType(&pgtype.Type{Name: usual.Name, OID: usual.OID, Codec: byteaArrays{usual.Codec}})
	return nil
}

func (c byteaArrays) PlanEncode(m *pgtype.Map, oid uint32, format int16, value any) pgtype.EncodePlan {
	if _, ok := value.([][]byte); ok && format == pgtype.BinaryFormatCode {
		return c
	}
	return c.Codec.PlanEncode(m, oid, format, value)
}

// Encode writes what PostgreSQL's array_recv reads.
func (byteaArrays) Encode(value any, buf []byte) ([]byte, error) {
	elements := value.([][]byte)
	// Dimensions, flags, the elements' type, then the one dimension's length and lower bound.
	header := [...]uint32{1, 0, pgtype.ByteaOID, uint32(len(elements)), 1}
	size := 4 * (len(header) + len(elements))
	for _, e := range elements {
		size += len(e)
	}
	buf = slices.Grow(buf, size)
	for _, n := range header {
		buf = binary.BigEndian.AppendUint32(buf, n)
	}
	for _, e := range elements {
		length := int32(len(e))
		if e == nil {
			length = -1
		}
		buf = append(binary.BigEndian.AppendUint32(buf, uint32(length)), e...)
	}
	return buf, nil
}
