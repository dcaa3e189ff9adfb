package dynamostate

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
)

func recordKey(kind, key string) item { return item{KindKey: text(kind), RecordKey: text(key)} }

// GetRecord implements [record.Store].
func (s Store) GetRecord(ctx context.Context, kind, key string) ([]byte, error) {
	stored, err := s.get(ctx, s.RecordsTable, recordKey(kind, key))
	if err != nil {
		return nil, err
	}
	return unpack(stored)
}

// UpdateRecord implements [record.Store].
func (s Store) UpdateRecord(ctx context.Context, kind, key string, change func([]byte) ([]byte, error)) error {
	return s.update(ctx, s.RecordsTable, recordKey(kind, key), change)
}

// ListRecords implements [record.Store].
func (s Store) ListRecords(ctx context.Context, kind string) (documents [][]byte, err error) {
	pages := dynamodb.NewQueryPaginator(s.Client, &dynamodb.QueryInput{
		TableName: &s.RecordsTable, ConsistentRead: new(true), KeyConditionExpression: new("#k = :k"),
		ExpressionAttributeNames: map[string]string{"#k": KindKey}, ExpressionAttributeValues: item{":k": text(kind)},
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, stored := range page.Items {
			document, err := unpack(stored)
			if err != nil {
				return nil, err
			}
			documents = append(documents, document)
		}
	}
	return documents, nil
}
