from rwis.detection.alerts.sentences import explain
from rwis.detection.replay import replay
from rwis.detection.settings import Tuning
from rwis.evaluation.simulation import simulate
from rwis.weather.grid import hourly_grid


def test_a_fault_older_than_the_scored_hours_has_its_true_onset_or_says_at_least():
    network = simulate(8, 11 * 24, faults=False, columns=("air_temp",), awos_share=0, missing_share=0)
    grid, cut = network.grid, 9 * 24
    onsets = {0: 0, 2: cut - 48, 4: cut - 30, 6: cut + 20}
    for row, onset in onsets.items():
        grid.values[row, onset:] = grid.values[row, onset] if row == 4 else 997
    alerts = {
        one.sensor: one
        for one in replay(hourly_grid(network.readings), network.stations, Tuning(), grid.start + cut).alerts
    }
    for row, onset in onsets.items():
        alert = alerts[grid.sensors.ids[row]]
        dated = onset > 0 and abs(alert.started_at - grid.start - onset) <= 1
        assert ("since at least" in explain(alert)) != dated, alert
