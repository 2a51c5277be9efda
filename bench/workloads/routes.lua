-- Dijkstra's shortest paths over a random graph of N nodes and 5N edges; prints reached:sum of distances.
local floor = math.floor
local function heap_push(heap, item)
  local i = #heap + 1
  while i > 1 do
    local parent = floor(i / 2)
    if heap[parent][1] <= item[1] then break end
    heap[i], i = heap[parent], parent
  end
  heap[i] = item
end
local function heap_pop(heap)
  local top, last = heap[1], table.remove(heap)
  local n, i = #heap, 1
  if n == 0 then return top end
  while 2 * i <= n do
    local child = 2 * i
    if child < n and heap[child + 1][1] < heap[child][1] then child = child + 1 end
    if heap[child][1] >= last[1] then break end
    heap[i], i = heap[child], child
  end
  heap[i] = last
  return top
end
local function main(n)
  local graph, best, x = {}, {}, 1
  for node = 1, n do
    local edges = {}
    for k = 1, 5 do
      x = x * 48271 % 2147483647
      edges[k] = { to = x % n + 1, cost = x % 97 + 1 }
    end
    graph[node], best[node] = edges, false
  end
  best[1] = 0
  local queue = { { 0, 1 } }
  while #queue > 0 do
    local top = heap_pop(queue)
    local distance, node = top[1], top[2]
    if distance <= best[node] then
      for _, edge in ipairs(graph[node]) do
        local total = distance + edge.cost
        if not best[edge.to] or total < best[edge.to] then
          best[edge.to] = total
          heap_push(queue, { total, edge.to })
        end
      end
    end
  end
  local reached, sum = 0, 0
  for node = 1, n do
    if best[node] then reached, sum = reached + 1, sum + best[node] end
  end
  return string.format("%d:%d", reached, sum)
end
print(main(tonumber(arg[1])))
