# Dijkstra's shortest paths over a random graph of N nodes and 5N edges; prints reached:sum of distances.
import heapq
import sys


def main(n):
    graph, x = [[] for _ in range(n)], 1
    for edges in graph:
        for _ in range(5):
            x = x * 48271 % 2147483647
            edges.append({"to": x % n, "cost": x % 97 + 1})
    best, queue = [None] * n, [(0, 0)]
    best[0] = 0
    while queue:
        distance, node = heapq.heappop(queue)
        if distance > best[node]:
            continue
        for edge in graph[node]:
            to, total = edge["to"], distance + edge["cost"]
            if best[to] is None or total < best[to]:
                best[to] = total
                heapq.heappush(queue, (total, to))
    reached = [d for d in best if d is not None]
    return f"{len(reached)}:{sum(reached)}"


print(main(int(sys.argv[1])))
