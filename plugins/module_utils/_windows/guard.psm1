# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# A Ruby of the agent's that ends when this process does, and first undoes the renames that it was last told of.
#
# Ruby reads its program from standard input to the end before it runs any of it. That end comes even with a kill.

$Program = @'
at_exit do
  $moves.each do |move|
    path, staged, backup = move.map { |each| each.unpack('m').first.force_encoding('UTF-8') }
    begin
      File.rename(backup, path) if File.exist?(backup)
      File.delete(path) if backup.empty? && !File.exist?(staged)
      File.delete(staged) if File.exist?(staged)
    rescue SystemCallError
      next
    end
  end
end
$moves = []
'@

function Start-Guard {
    param([string]$Ruby)

    # The agent respects a lock only if its process looks like Puppet.
    $start = [Diagnostics.ProcessStartInfo]::new($Ruby, '- puppet')
    $start.UseShellExecute = $false
    $start.CreateNoWindow = $start.RedirectStandardInput = $true
    $guard = [Diagnostics.Process]::Start($start)
    $guard.StandardInput.WriteLine($Program)
    $guard
}

# Each move has a Path, the Staged file that takes its place, and the Backup name of the old one.
function Set-Undo {
    param([Diagnostics.Process]$Guard, [hashtable[]]$Move)

    if ($Guard) {
        $lists = foreach ($each in $Move) {
            $paths = $each.Path, $each.Staged, $each.Backup | ForEach-Object { [Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes("$_")) }
            "['$($paths -join "', '")']"
        }
        $Guard.StandardInput.WriteLine("`$moves = [$($lists -join ', ')]")
    }
}

function Stop-Guard {
    param([Diagnostics.Process]$Guard)

    $Guard.StandardInput.Close()
    $Guard.Dispose()
}

Export-ModuleMember -Function Start-Guard, Set-Undo, Stop-Guard
