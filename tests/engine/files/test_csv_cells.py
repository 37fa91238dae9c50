from engine.files.csv_cells import csv_header, csv_rows


def test_batches_join_into_one_file_in_which_numbers_stay_numbers():
    data = csv_header(["id", "score"]) + csv_rows([["-1", -0.5]]) + csv_rows([['a"b', None]])
    assert data.decode() == '\ufeff"id","score"\r\n"\'-1",-0.5\r\n"a""b",""\r\n'
