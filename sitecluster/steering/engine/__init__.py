"""The loop of a crawl: placing a request, judging its answer, reclustering and the account."""
