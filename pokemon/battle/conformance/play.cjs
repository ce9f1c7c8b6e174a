// Plays the trials that __init__.py sends on standard input in @pkmn/sim, and prints figures.
const {Battle, PRNG} = require('@pkmn/sim');

const every = value => ({hp: value, atk: value, def: value, spa: value, spd: value, spe: value});
const total = values => values.reduce((sum, value) => sum + value, 0);

function begin(teams, seed) {
  const sets = team => team.map(([species, level, moves]) =>
    ({name: species, species, level, moves, ivs: every(16), evs: every(0)}));
  const battle = new Battle({formatid: 'gen1customgame', seed: `${seed >> 16},${seed & 65535},7,9`});
  battle.debugMode = false;
  battle.calculatePP = move => move.pp;  // No PP Ups.
  teams.forEach((team, index) => battle.setPlayer(`p${index + 1}`, {team: sets(team)}));
  return battle;
}

// Every legal choice, where a Pokémon that cannot pick its move has one way to stay in.
function choices(side) {
  const mon = side.active[0];
  if (side.requestState === '') return [''];
  const switches = side.pokemon.flatMap((other, index) =>
    index && !other.fainted ? [`switch ${index + 1}`] : []);
  if (side.requestState === 'switch') return switches;
  if (mon.getLockedMove()) return ['move 1'];
  const stuck = mon.getSemiLockedMove() || mon.volatiles.partiallytrapped
    || ['slp', 'frz'].includes(mon.status);
  const moves = stuck ? [] : mon.moveSlots.flatMap((slot, index) =>
    slot.pp > 0 && !slot.disabled ? [`move ${index + 1}`] : []);
  return [...(moves.length ? moves : ['move 1']), ...switches];
}

function playRandomly(battle, limit, dice) {
  let turns = 0;
  while (!battle.ended && turns < limit) {
    turns += battle.requestState === 'move';
    battle.makeChoices(...battle.sides.map(side => dice.sample(choices(side))));
  }
  return turns;
}

// The same figures as our_figures reads from our battles.
function sideFigures(battle, side) {
  const mon = side.active[0], has = mon.volatiles;
  const figures = {hp: total(side.pokemon.map(member => member.hp))};
  if (!mon.hp || battle.ended) return figures;
  const stats = {attack: 'atk', defense: 'def', speed: 'spe', special: 'spa'};
  for (const [name, id] of Object.entries({...stats, accuracy: 'accuracy', evasion: 'evasion'})) {
    figures[`${name} stage`] = mon.boosts[id];
    if (stats[name]) figures[name] = mon.modifiedStats[id];
  }
  return Object.assign(figures, {
    sleep: mon.status === 'slp', poison: ['psn', 'tox'].includes(mon.status),
    burn: mon.status === 'brn', freeze: mon.status === 'frz', paralysis: mon.status === 'par',
    confusion_turns: has.confusion?.time, substitute: has.substitute?.hp,
    disabled_turns: has.disable?.time, toxic: has.residualdmg && has.residualdmg.counter + 1,
    seeded: !!has.leechseed, reflect: !!has.reflect, light_screen: !!has.lightscreen,
    mist: !!has.mist, focused: !!has.focusenergy, recharging: !!has.mustrecharge,
    invulnerable: !!has.invulnerability, transformed: mon.transformed,
    locked: ['bide', 'partialtrappinglock', 'twoturnmove', 'lockedmove', 'rage'].some(id => has[id]),
    pp: total(mon.moveSlots.map(slot => slot.pp)),
    moves: total(mon.moveSlots.map(slot => battle.dex.moves.get(slot.id).num)),
    normal: mon.hasType('Normal'),
  });
}

function runTrial({teams, turns, repeats}, number) {
  const sums = {}, dice = new PRNG(`1,2,3,${number}`);
  for (let repeat = 0; repeat < repeats; repeat++) {
    const battle = begin(teams, number * 4096 + repeat);
    const figures = {turns: playRandomly(battle, turns, dice)};
    figures.win = battle.winner === battle.p1.name;
    figures.loss = battle.winner === battle.p2.name;
    battle.sides.forEach((side, index) => {
      for (const [name, value] of Object.entries(sideFigures(battle, side))) {
        figures[(index ? 'foe ' : '') + name] = value;
      }
    });
    for (const [name, value] of Object.entries(figures)) {
      if (!value) continue;
      sums[name] ??= [0, 0];
      sums[name][0] += value;
      sums[name][1] += value * value;
    }
  }
  return sums;
}

// The least and most damage of one hit, without and with a critical hit, over every roll.
function damageRange({teams}) {
  const battle = begin(teams, 1), [user, foe] = battle.sides.map(side => side.active[0]);
  return [false, true].map(critical => {
    const found = [];
    for (let roll = 0; roll < 150; roll++) {
      battle.random = (from, to) => Math.min(from + roll, to - 1);
      battle.randomChance = () => critical;
      const damage = battle.actions.getDamage(user, foe, user.moves[0], true);
      if (damage) found.push(Math.min(damage, foe.hp));
    }
    return found.length ? [Math.min(...found), Math.max(...found)] : null;
  });
}

// Turns and CPU seconds, setting up aside, after a first pass that lets the JIT compiler work.
function measureSpeed(trials) {
  const dice = new PRNG('1,2,3,4');
  let turns, microseconds;
  for (let pass = 0; pass < 2; pass++) {
    turns = microseconds = 0;
    trials.forEach((trial, number) => {
      const battle = begin(trial.teams, number), before = process.cpuUsage();
      turns += playRandomly(battle, trial.turns, dice);
      microseconds += total(Object.values(process.cpuUsage(before)));
    });
  }
  return {turns, seconds: microseconds / 1e6};
}

const {job, trials} = JSON.parse(require('fs').readFileSync(0, 'utf8'));
const jobs = {
  figures: () => trials.map(runTrial),
  damage: () => trials.map(damageRange),
  speed: () => measureSpeed(trials),
};
console.log(JSON.stringify(jobs[job]()));
