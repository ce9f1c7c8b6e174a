-- Builds the course that order.json asks for, lets the player fall when it says "go", and
-- appends what happens to report.jsonl. While the player falls, this mod only watches.

local folder = minetest.get_worldpath()
local report = assert(io.open(folder .. "/report.jsonl", "a"))
local REACH, GROUND, PERCH = 48, 3, vector.new(0, 191, 0)
local SURVEY = 10

for _, name in ipairs({"snow", "stone"}) do
	minetest.register_node("drop:" .. name, {tiles = {"drop_" .. name .. ".png"}, light_source = 14})
end
minetest.register_node("drop:water", {
	drawtype = "liquid", tiles = {"drop_water.png"}, special_tiles = {"drop_water.png"},
	light_source = 14, paramtype = "light", walkable = false,
	liquidtype = "source", liquid_range = 0, liquid_renewable = false,
	liquid_alternative_source = "drop:water", liquid_alternative_flowing = "drop:water",
})
minetest.register_node("drop:perch", {
	drawtype = "airlike", paramtype = "light", sunlight_propagates = true, pointable = false,
})
minetest.override_item("", {range = 0})

-- Nothing may be written over the picture.
function minetest.get_server_status() end
function minetest.send_join_message() end

local player, lamp, emerged
local drop, phase, floors, pool = 0, "waiting", {}, nil

local function send(low, high)
	for x = math.floor(low.x / 16), math.floor(high.x / 16) do
		for y = math.floor(low.y / 16), math.floor(high.y / 16) do
			for z = math.floor(low.z / 16), math.floor(high.z / 16) do
				player:send_mapblock(vector.new(x, y, z))
			end
		end
	end
end

local function fill(y, x1, z1, x2, z2, name)
	local low, high = vector.new(x1, y, z1), vector.new(x2, y, z2)
	local map = minetest.get_voxel_manip()
	local least, most = map:read_from_map(low, high)
	local nodes, id = map:get_data(), minetest.get_content_id(name)
	for index in VoxelArea:new({MinEdge = least, MaxEdge = most}):iterp(low, high) do
		nodes[index] = id
	end
	map:set_data(nodes)
	map:write_to_map(false)
	send(low, high)
end

local function fill_floor(y, name)
	fill(y, -REACH, -REACH, REACH - 1, REACH - 1, name)
end

-- The middle of the water that the map really holds.
local function find_pool()
	local low, high = vector.new(-SURVEY, GROUND, -SURVEY), vector.new(SURVEY, GROUND, SURVEY)
	local water, sum = minetest.find_nodes_in_area(low, high, "drop:water"), vector.new(0, 0, 0)
	for _, place in ipairs(water) do
		sum = vector.add(sum, place)
	end
	return vector.divide(sum, #water)
end

local function build(order)
	if drop == 0 then
		fill_floor(GROUND - 1, "drop:snow")
		fill_floor(GROUND, "drop:snow")
		send(vector.new(-16, 0, -16), vector.new(15, PERCH.y + 16, 15))
	end
	for _, y in ipairs(floors) do
		fill_floor(y, "air")
	end
	floors = {}
	fill(GROUND, -SURVEY, -SURVEY, SURVEY, SURVEY, "drop:snow")
	for _, hole in ipairs(order.openings) do
		if hole.y > GROUND then
			fill_floor(hole.y, "drop:" .. hole.block)
			table.insert(floors, hole.y)
		end
		fill(hole.y, hole.x1, hole.z1, hole.x2, hole.z2, hole.y > GROUND and "air" or "drop:water")
	end
	minetest.set_node(PERCH, {name = "drop:perch"})
	drop, phase, pool = order.drop, "placing", find_pool()
end

local function follow(order, at, velocity)
	local start = vector.offset(PERCH, 0, 0.5, 0)
	if phase == "placing" then
		local aimed = player:get_look_vertical() > 1.56 and math.cos(player:get_look_horizontal()) > 0.9999
		if aimed and vector.distance(at, start) < 0.02 and vector.length(velocity) == 0 then
			-- The lamp tells the agent's side that the window shows this drop and not the last.
			player:hud_change(lamp, "text", "drop_snow.png^[colorize:" .. order.lamp .. ":255")
			phase = "ready"
		else
			player:set_pos(start)
			player:set_look_horizontal(0)
			player:set_look_vertical(math.pi / 2)
		end
	elseif phase == "ready" and order.go then
		minetest.remove_node(PERCH)
		phase = "falling"
	elseif phase == "falling" and at.y < start.y - 10 then
		if minetest.get_node(vector.offset(at, 0, 0.1, 0)).name == "drop:water" then
			phase = "landed"
		elseif velocity.y == 0 then
			phase = "crashed"
		end
	end
end

minetest.register_on_joinplayer(function(joined)
	player = joined
	local hidden = {}
	for flag in pairs(player:hud_get_flags()) do
		hidden[flag] = false
	end
	player:hud_set_flags(hidden)
	player:set_fov(tonumber(minetest.settings:get("drop_fov")))
	player:set_sky({type = "plain", base_color = minetest.settings:get("drop_sky"), clouds = false})
	player:override_day_night_ratio(1)
	lamp = player:hud_add({
		hud_elem_type = "image", position = {x = 0, y = 0}, alignment = {x = 1, y = 1},
		scale = {x = -100, y = 0.125}, text = "",
	})
	local low, high = vector.new(-REACH, 0, -REACH), vector.new(REACH - 1, PERCH.y + 16, REACH - 1)
	minetest.emerge_area(low, high, function(_, _, remaining)
		emerged = remaining == 0
	end)
end)

minetest.register_globalstep(function()
	local file = emerged and io.open(folder .. "/order.json")
	if not file then
		return
	end
	local order = minetest.parse_json(file:read("*a"))
	file:close()
	if order.drop ~= drop then
		build(order)
	elseif phase == "landed" or phase == "crashed" then
		return
	end
	local at, velocity = player:get_pos(), player:get_velocity()
	follow(order, at, velocity)
	local facts = {drop = drop, phase = phase, at = at, velocity = velocity, pool = pool}
	report:write(minetest.write_json(facts), "\n")
	report:flush()
end)
