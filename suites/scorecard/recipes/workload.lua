-- Touches most parts of the interpreter: tables, strings, closures, coroutines and the collector.
local Account = {}
Account.__index = Account
Account.__lt = function(a, b) return a.balance < b.balance end

local function open(name, balance)
    return setmetatable({name = name, balance = balance, history = {}}, Account)
end

function Account:pay(...)
    for _, amount in ipairs({...}) do
        self.balance = self.balance + amount // 2 - amount % 3 * 0.5
        self.history[#self.history + 1] = string.format("%s:%5.1f", self.name, amount)
    end
end

local accounts, words = {}, setmetatable({}, {__mode = "v"})
for i = 1, 60 do
    accounts[i] = open(("n"):rep(i % 50) .. i, i * 37 % 101)
    accounts[i]:pay(i, i << 2 & 31, -i)
end
table.sort(accounts)

local reader = coroutine.wrap(function()
    for _, account in pairs(accounts) do
        for word in table.concat(account.history, " "):gmatch("%d+") do
            coroutine.yield((word:gsub("%d", "%0_")))
        end
    end
end)
for word in reader do
    words[word] = {tonumber(word:sub(1, 1))}
end

local function counter()
    local count = 0
    return function() count = count + 1; return count end
end
local tick = counter()
while tick() < 20 do
    assert(not pcall(error, {table.remove(accounts)}))
end
assert(load(string.dump(counter))()() == 1)
collectgarbage()
collectgarbage("generational")
for i = 1, 300 do
    accounts[i % 7 + 1] = {tostring(i), math.floor(i / 3)}
end
