package dynamostate

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/record"
)

// everyJob is the index's one partition, which takes 1,000 new jobs a second.
const everyJob = "jobs"

func indexKey(j job.Job) item {
	return item{JobKey: text(j.ID), ListKey: text(everyJob), StartKey: text(j.Started.UTC().Format("2006-01-02T15:04:05.000000000Z"))}
}

// Create implements [job.Store].
func (s Store) Create(ctx context.Context, j job.Job) error {
	document, err := json.Marshal(j)
	if err == nil {
		err = s.swap(ctx, s.JobsTable, indexKey(j), nil, document)
	}
	if errors.Is(err, errRaced) {
		return job.ErrExists
	}
	return err
}

// Get implements [job.Store].
func (s Store) Get(ctx context.Context, id string) (job.Job, error) {
	stored, err := s.get(ctx, s.JobsTable, item{JobKey: text(id)})
	if err != nil {
		return job.Job{}, err
	}
	document, err := unpack(stored)
	if err != nil {
		return job.Job{}, err
	}
	return job.Decode(document)
}

// Update implements [job.Store].
func (s Store) Update(ctx context.Context, id string, change func(*job.Job) error) (j job.Job, err error) {
	err = s.update(ctx, s.JobsTable, item{JobKey: text(id)}, func(document []byte) (_ []byte, err error) {
		if j, err = job.Decode(document); err != nil || j.Status != job.Processing {
			return document, err
		}
		if err := change(&j); err != nil {
			return nil, err
		}
		return json.Marshal(j)
	})
	if err != nil {
		return job.Job{}, err
	}
	return j, nil
}

// List implements [job.Store]. A job can take a moment to appear in it.
func (s Store) List(ctx context.Context, after string, limit int) ([]job.Job, error) {
	query := &dynamodb.QueryInput{
		TableName: &s.JobsTable, IndexName: new(ByStart), ScanIndexForward: new(false), Limit: new(int32(max(limit, 1))),
		KeyConditionExpression: new("#l = :l"), ExpressionAttributeNames: map[string]string{"#l": ListKey}, ExpressionAttributeValues: item{":l": text(everyJob)},
	}
	if last, err := s.Get(ctx, after); err == nil {
		query.ExclusiveStartKey = indexKey(last)
	} else if !errors.Is(err, record.ErrNotFound) {
		return nil, err
	}
	var keys []item
	for pages := dynamodb.NewQueryPaginator(s.Client, query); pages.HasMorePages() && len(keys) < limit; {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		keys = append(keys, page.Items...)
	}
	jobs := make([]job.Job, min(len(keys), limit))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for i := range jobs {
		group.Go(func() (err error) {
			jobs[i], err = s.Get(ctx, keys[i][JobKey].(*types.AttributeValueMemberS).Value)
			return err
		})
	}
	return jobs, group.Wait()
}
